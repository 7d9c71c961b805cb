"""Training the three-model ensemble on a collection. Nothing here imports PyTorch."""
