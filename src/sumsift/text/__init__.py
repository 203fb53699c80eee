"""Words, sentences, scripts and n-grams."""
