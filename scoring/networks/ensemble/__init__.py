"""The three-model ensemble of McKinney et al. (2020), and how it learns.

`settings`, `imagenet`, `examples` and `child` import no PyTorch, so the site never does.
"""
