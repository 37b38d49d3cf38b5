"""From file bytes to measured pixels: decoding, light, colour, scale and quality. Every method shares these."""
