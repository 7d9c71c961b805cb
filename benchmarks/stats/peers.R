# Rscript peers.R WORK FILE: prints the CPU seconds of the analysis call, then its numbers.
arguments <- commandArgs(trailingOnly = TRUE)
work <- arguments[1]
reads <- read.csv(arguments[2])

if (work == "bootstrap") {
  set.seed(1)
  analyse <- function() {
    curve <- pROC::roc(reads$truth, reads$score, levels = 0:1, direction = "<")
    interval <- pROC::ci.auc(curve, method = "bootstrap", boot.n = 2000, boot.stratified = FALSE)
    c(curve$auc, interval[1], interval[3])
  }
} else if (work == "ustat") {
  cases <- unique(reads[c("case", "truth")])
  rows <- with(reads, data.frame(
    readerID = c(rep("truth", nrow(cases)), reader),
    caseID = c(cases$case, case),
    modalityID = c(rep("truth", nrow(cases)), modality),
    score = c(cases$truth, score),
    stringsAsFactors = TRUE
  ))
  rows$caseID <- factor(rows$caseID)
  analyse <- function() {
    found <- iMRMC::doIMRMC(rows)
    with(found$Ustat[3, ], c(
      AUCAminusAUCB, sqrt(varAUCAminusAUCB), dfBDG, pValueBDG,
      sqrt(found$MLEstat$varAUCAminusAUCB[3])
    ))
  }
} else {
  library(MRMCaov)
  response <- switch(work,
    pauc = quote(empirical_auc(truth, score, partial = "specificity", min = 0.9, max = 1)),
    sensitivity = quote(binary_sens(truth, recall)),
    quote(empirical_auc(truth, score))
  )
  covariance <- switch(work, delong = quote(DeLong), unbiased = quote(unbiased), quote(jackknife))
  fit <- bquote(mrmc(.(response), modality, reader, case, data = reads, cov = .(covariance)))
  analyse <- function() {
    with(summary(eval(fit))$test_diffs, c(Estimate, StdErr, df, `p-value`))
  }
}

timed <- function() sum(system.time(numbers <<- analyse())[c("user.self", "sys.self")])
# The first call loads and compiles code, so it counts only where that is lost in a long one.
seconds <- timed()
if (seconds < 5) seconds <- median(replicate(if (seconds < 1) 7 else 1, timed()))
cat("\n", sprintf("%.17g", c(seconds, numbers)), "\n")
