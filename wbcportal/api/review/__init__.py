"""A person looks at a smear's cells, and puts right what is wrong."""
