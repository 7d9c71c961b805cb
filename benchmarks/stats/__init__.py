"""`readerstudy.stats` beside MRMCaov, iMRMC and pROC. See docs/performance.md."""
