"""What the neural models share: pretrained files, the device, subwords and sampling."""
