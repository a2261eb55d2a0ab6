//! csvreg as its users meet it, through the command line.

mod advice;
mod bayes;
mod examples;
mod fitting;
mod invariance;
mod outputs;
mod predicting;
mod presentation;
mod reading;
mod reference;
mod simulation;
mod support;
