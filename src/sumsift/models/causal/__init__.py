"""Decoder-only language models: prompted, or tuned with LoRA or in full."""
