"""What a signature freezes."""
