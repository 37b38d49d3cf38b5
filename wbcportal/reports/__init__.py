"""What a signature freezes, and how it leaves the laboratory: as a PDF, and as an HL7 message to the LIS."""
