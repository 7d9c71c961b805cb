"""The built-in models and the pipeline that runs them: plain PyTorch, with no Django."""
