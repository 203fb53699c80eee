"""The Pointer-Generator with coverage (See, Liu and Manning 2017)."""
