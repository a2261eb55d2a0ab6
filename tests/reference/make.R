# Reference values from R. make.py runs this; it prints one case to a line.
suppressMessages({library(sandwich); library(lmtest); library(nlme); library(jsonlite)})
options(digits = 17)
invisible(Sys.setlocale("LC_COLLATE", "C"))
d <- read.csv("panel.csv", stringsAsFactors = TRUE)

emit <- function(args, expect, tolerance = 1e-9) {
  case <- list(peer = "R", args = args, tolerance = tolerance, expect = expect)
  cat(toJSON(case, auto_unbox = TRUE, digits = I(17), na = "null"), "\n", sep = "")
}
table_of <- function(estimate, error) unname(Map(function(b, s) list(estimate = b, std_error = s), estimate, error))
with_errors <- function(fit, covariance) {
  kept <- !is.na(coef(fit))
  error <- replace(coef(fit), kept, sqrt(diag(covariance)))
  table_of(coef(fit), error)
}
wald <- function(fit, covariance) {
  b <- na.omit(coef(fit))[-1]
  drop(b %*% solve(covariance[-1, -1], b)) / length(b)
}

# The order and coding of columns, and which of a collinear set is left out.
for (side in c("x * g", "0 + x:g", "0 + g:h", "g:h", "x + g:h", "0 + x:g + h", "g / x", "h / g", "(x + z + g)^2",
               "g * h - g", "x:g + x:h", "0 + x + g + h", "x:z:g + z", "store + x", "x + store + week", "x * store",
               "0 + store + x", "store + area + x", "x + I(2 * x) + store + chain",
               "store:h + z", "poly(x, 2, raw = TRUE) * h", "I(x > 5) * z", "scale(x) + log(z)")) {
  fit <- lm(as.formula(paste("y ~", side)), d)
  emit(c("ols", paste("y ~", side), "panel.csv"),
       list(coefficients = with_errors(fit, vcov(fit, complete = FALSE)), df_resid = fit$df.residual, sigma = sigma(fit)))
}

for (side in c("x + z + g", "x + store", "x * h + store + week")) {
  for (weighted in c(FALSE, TRUE)) {
    formula <- paste("y ~", side)
    fit <- if (weighted) lm(as.formula(formula), d, weights = 1 / z) else lm(as.formula(formula), d)
    command <- if (weighted) c("wls", formula, "panel.csv", "--weights", "1/z") else c("ols", formula, "panel.csv")
    covariances <- list(
      "--cov=hc0" = vcovHC(fit, "HC0"), "--cov=hc1" = vcovHC(fit, "HC1"),
      "--cov=hc2" = vcovHC(fit, "HC2"), "--cov=hc3" = vcovHC(fit, "HC3"),
      "--lags=7" = NeweyWest(fit, lag = 7, prewhite = FALSE, adjust = TRUE),
      "--cluster=firm" = vcovCL(fit, d$firm, type = "HC1"))
    for (option in names(covariances)) {
      v <- covariances[[option]]
      emit(c(command, option), list(coefficients = with_errors(fit, v), f = wald(fit, v)), 1e-8)
    }
  }
}

# A whole term under the interactions that contain it.
for (side in c("g * h + x", "x * store + h", "(g + h + week)^2", "g * poly(x, 2, raw = TRUE)")) {
  fit <- lm(as.formula(paste("y ~", side)), d)
  term <- if (side == "x * store + h") "store" else "g"
  for (cov in c("nonrobust", "hc3")) {
    test <- if (cov == "hc3") car::Anova(fit, white.adjust = "hc3") else car::Anova(fit)
    emit(c("ols", paste("y ~", side), "panel.csv", "--cov", cov, "--hypothesis", term),
         list(hypothesis = list(f = test[term, grep("^F", names(test))], df_num = test[term, "Df"])), 1e-8)
  }
}

fit <- lm(y ~ x + z + g, d)
emit(c("bptest", "y ~ x + z + g", "panel.csv"), list(statistic = unname(bptest(fit)$statistic)))
emit(c("bptest", "y ~ x + z + g", "panel.csv", "--test=original", "--variance=x + store"),
     list(statistic = unname(bptest(fit, ~ x + store, studentize = FALSE, data = d)$statistic)))
white <- bptest(fit, ~ (x + z + g)^2 + I(x^2) + I(z^2), data = d)
emit(c("bptest", "y ~ x + z + g", "panel.csv", "--test=white"), list(statistic = unname(white$statistic), df = unname(white$parameter)))
for (side in c("store", "x + store", "x + store + week", "z + x:store + h")) {
  fit <- lm(as.formula(paste("y ~", side)), d)
  x <- model.matrix(fit)
  products <- do.call(cbind, lapply(seq_len(ncol(x)), function(j) x[, j] * x[, j:ncol(x), drop = FALSE]))
  test <- lm(resid(fit)^2 ~ products)
  emit(c("bptest", paste("y ~", side), "panel.csv", "--test=white"), list(statistic = nrow(d) * summary(test)$r.squared, df = test$rank - 1))
}

tight <- glsControl(tolerance = 1e-12, msTol = 1e-14, maxIter = 500, msMaxIter = 500)
variances <- list("x" = varExp(form = ~ x), "log(x)" = varPower(form = ~ x), "x + g" = varComb(varExp(form = ~ x), varIdent(form = ~ 1 | g)))
for (copies in c(1, as.integer(commandArgs(TRUE)))) {
  long <- d[rep(seq_len(nrow(d)), copies), ]
  for (terms in names(variances)) {
    fit <- gls(y ~ x + z + g, long, weights = variances[[terms]], method = "ML", control = tight)
    emit(c("fwls", "y ~ x + z + g", rep("panel.csv", copies), "--cov=nonrobust", "--variance", terms),
         list(coefficients = table_of(coef(fit), sqrt(diag(vcov(fit)))), log_likelihood = c(logLik(fit))), 1e-4)
  }
}

fit <- lm(y ~ x + store, d, weights = 1 / z)
rows <- data.frame(fitted = fitted(fit), residual = resid(fit), leverage = hatvalues(fit),
                   student_residual = rstudent(fit), cooks_distance = cooks.distance(fit))[1:8, ]
rownames(rows) <- NULL
emit(c("wls", "y ~ x + store", "panel.csv", "--weights=1/z", "--augment=-"), rows)

for (tau in c(0.13, 0.52, 0.91)) {
  for (weighted in c(FALSE, TRUE)) {
    fit <- quantreg::rq(y ~ x + z + g, tau, d, weights = if (weighted) 1 / d$x)
    table <- suppressWarnings(summary(fit, se = "nid"))$coefficients
    emit(c("quantreg", "y ~ x + z + g", "panel.csv", paste0("--quantile=", tau), if (weighted) "--weights=1/x"),
         list(coefficients = table_of(table[, 1], table[, 2])), 1e-4)
  }
}

w <- read.csv("wages.csv", stringsAsFactors = TRUE)
of_fixest <- function(fit) table_of(coef(fit), fixest::se(fit))
choices <- list("--cov=nonrobust" = "iid", "--cov=hc1" = "hetero", "--cluster=worker" = ~worker, "--cluster=worker,firm" = ~worker + firm,
                "--cluster=firm:year" = ~firm^year)
for (option in names(choices)) {
  for (formula in c("log(wage) ~ tenure + hours | worker + year", "log(wage) ~ tenure + hours | worker + firm:year")) {
    fit <- fixest::feols(as.formula(sub(":", "^", formula)), w, weights = ~hours, vcov = choices[[option]], fixef.tol = 1e-11, notes = FALSE)
    emit(c("wls", formula, "wages.csv", "--weights=hours", option),
         list(n = fit$nobs, coefficients = of_fixest(fit), r_squared_within = unname(fixest::r2(fit, "wr2"))), 1e-7)
  }
  formula <- "log(wage) ~ tenure | worker + year | hours ~ overtime + promoted"
  fit <- fixest::feols(as.formula(formula), w, vcov = choices[[option]])
  expect <- list(coefficients = rev(of_fixest(fit)), first_stage = list(list(f = fixest::fitstat(fit, "ivwald1")[[1]]$stat)))
  emit(c("iv", formula, "wages.csv", option), c(expect, list(sargan = list(statistic = fixest::fitstat(fit, "sargan")[[1]]$stat))), 1e-7)
}
with_df <- function(fit) unname(Map(function(b, s, df) list(estimate = b, std_error = s, df = df), coef(fit), fit$std.error, fit$df))
emit(c("wls", "log(wage) ~ tenure + hours", "wages.csv", "--weights=1/tenure", "--cluster=firm", "--cov=hc2"),
     list(coefficients = with_df(estimatr::lm_robust(log(wage) ~ tenure + hours, w, weights = 1 / tenure, clusters = firm))), 1e-7)
emit(c("ols", "log(wage) ~ tenure + hours | worker + year", "wages.csv", "--cluster=firm", "--cov=hc2"),
     list(coefficients = with_df(estimatr::lm_robust(log(wage) ~ tenure + hours + worker + factor(year), w, clusters = firm))[2:3]), 1e-7)
fit <- lm(log(wage) ~ tenure + hours + worker + firm, w)
emit(c("ols", "log(wage) ~ tenure + hours | worker + firm", "wages.csv", "--cov=hc3"),
     list(coefficients = with_errors(fit, vcovHC(fit, "HC3"))[2:3]), 1e-7)
s <- read.csv("sales.csv")
fit <- lm(sales ~ adverts, s)
emit(c("ols", "sales ~ adverts", "sales.csv", "--time=date"), list(breusch_godfrey = list(statistic = unname(bgtest(fit)$statistic))))

exact <- glm.control(1e-14, 100)
families <- list(
  list(c("logit", "promoted ~ tenure + hours + firm"), binomial(), promoted ~ tenure + hours + firm),
  list(c("probit", "promoted ~ tenure + offset(hours / 40)"), binomial("probit"), promoted ~ tenure + offset(hours / 40)),
  list(c("logit", "absences ~ tenure + firm", "--trials=40"), binomial(), cbind(absences, 40 - absences) ~ tenure + firm),
  list(c("poisson", "absences ~ 0 + tenure + hours"), poisson(), absences ~ 0 + tenure + hours),
  list(c("poisson", "absences ~ tenure + offset(log(hours))"), poisson(), absences ~ tenure + offset(log(hours))),
  list(c("glm", "wage ~ tenure + hours", "--family=gamma"), Gamma("log"), wage ~ tenure + hours))
for (case in families) {
  args <- c(case[[1]], "wages.csv", "--weights=1 + trained")
  fit <- glm(case[[3]], case[[2]], w, weights = 1 + trained, control = exact)
  fit <- update(fit, start = coef(fit))
  emit(c(args, "--cov=nonrobust"), list(coefficients = with_errors(fit, vcov(fit)), deviance = deviance(fit),
                                        null_deviance = fit$null.deviance, aic = AIC(fit)), 1e-7)
  emit(c(args, "--cov=hc3"), list(coefficients = with_errors(fit, vcovHC(fit, "HC3"))), 1e-7)
  emit(c(args, "--cluster=worker"), list(coefficients = with_errors(fit, vcovCL(fit, w$worker, type = "HC1"))), 1e-7)
  rows <- data.frame(fitted = fitted(fit), residual = resid(fit, "response"), weight = weights(fit, "working"), leverage = hatvalues(fit),
                     student_residual = rstudent(fit), cooks_distance = cooks.distance(fit))[1:4, ]
  rownames(rows) <- NULL
  emit(c(args, "--augment=-"), rows, 1e-7)
}
for (case in list(list("logit", promoted ~ tenure + hours | worker + year, binomial()), list("poisson", absences ~ tenure | worker + firm, poisson()))) {
  fit <- fixest::feglm(case[[2]], w, case[[3]], vcov = ~worker, glm.tol = 1e-12, fixef.tol = 1e-11, notes = FALSE)
  emit(c(case[[1]], deparse(case[[2]]), "wages.csv", "--cluster=worker"),
       list(n = fit$nobs, coefficients = of_fixest(fit), deviance = fit$deviance), 1e-5)
}

for (formula in c("y ~ ns(x, 1) + ns(log(z), df=5)", "y ~ ns(x, 2) * h", "y ~ 0 + ns(x, 3)",
                  "y ~ sin(2 * pi * x / 7) + cos(x) + pmin(x, 4, z / 50) + I(floor(z) %% -7) + round(x, 1) + I(firm %in% c(1:4, 9))")) {
  fit <- lm(as.formula(formula, asNamespace("splines")), d)
  emit(c("ols", formula, "panel.csv"), list(coefficients = with_errors(fit, vcov(fit))))
}

fit <- lm(y ~ x * g + z + store + h, d)
tests <- car::Anova(fit)
emit(c("ols", "y ~ x * g + z + store + h", "panel.csv", "--anova"),
     list(anova = unname(Map(function(ss, df, f, vif) list(sum_sq = ss, df = df, f = f, vif = vif),
                             head(tests$"Sum Sq", -1), head(tests$Df, -1), head(tests$F, -1), suppressMessages(car::vif(fit))[, 1]))), 1e-8)
fit <- lm(y ~ x + z, d)
turn <- car::deltaMethod(fit, "-x / (2 * z) + exp(x / 10)", vcov. = vcovHC(fit, "HC3"))
emit(c("ols", "y ~ x + z", "panel.csv", "--cov=hc3", "--hypothesis=-x / (2 * z) + exp(x / 10) = 1"),
     list(hypothesis = list(f = ((turn$Estimate - 1) / turn$SE)^2, restrictions = table_of(turn$Estimate, turn$SE))), 1e-8)
fit <- lm(y ~ x + store, d)
pairs <- summary(emmeans::contrast(emmeans::emmeans(fit, "store"), "revpairwise"), infer = TRUE)[1, ]
first <- list(estimate = pairs$estimate, std_error = pairs$SE, p_value = pairs$p.value, ci_low = pairs$lower.CL)
emit(c("ols", "y ~ x + store", "panel.csv", "--means=store"),
     list(means = list(pairs = c(list(first), rep(list(setNames(list(), character())), choose(length(unique(d$store)), 2) - 1)))), 1e-4)
ns <- splines::ns
# Unless the knots are written out, marginaleffects leaves the spline out of the slope, and disagrees with predict().
fixed_spline <- sprintf("ns(hours, knots = c(%s), Boundary.knots = c(%s))", toString(quantile(w$hours, 1:2 / 3)), toString(range(w$hours)))
averaged <- list(list("ols", gaussian(), "wage ~ ns(hours, 3) + log(tenure) * firm + I(hours^2):tenure"),
                 list("logit", binomial(), "promoted ~ hours * tenure + firm"),
                 list("poisson", poisson(), "absences ~ hours + sqrt(tenure) * firm + offset(log(hours))"))
for (case in averaged) {
  fit <- glm(as.formula(sub("ns(hours, 3)", fixed_spline, case[[3]], fixed = TRUE)), case[[2]], w, control = exact)
  robust <- vcovCL(fit, w$worker, type = "HC1")
  slopes <- lapply(c("hours", "tenure", "firm"), function(name) marginaleffects::avg_slopes(fit, variables = name, vcov = robust, numderiv = "richardson"))
  means <- marginaleffects::avg_predictions(fit, variables = "firm", vcov = robust, type = "response", numderiv = "richardson")
  of_slopes <- function(figure) unlist(lapply(slopes, function(rows) rows[[figure]]))
  emit(c(case[[1]], case[[3]], "wages.csv", "--cluster=worker", "--effects", "--means=firm"),
       list(effects = table_of(of_slopes("estimate"), of_slopes("std.error")), means = list(levels = table_of(means$estimate, means$std.error))), 1e-4)
}
