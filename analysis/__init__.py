"""Blood-smear analysis: images in, cells out. Start at `analysis.pipeline`."""
