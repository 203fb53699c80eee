"""Any Hugging Face encoder-decoder as a summariser."""
