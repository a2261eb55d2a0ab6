//! csvreg as its users meet it, through the command line.

mod advice;
mod answers;
mod bayes;
mod dense_reference;
mod examples;
mod faults;
mod files;
mod fitting;
mod formats;
mod frequencies;
mod generalized;
mod invariance;
mod outputs;
mod panels;
mod predicting;
mod presentation;
mod quantiles;
mod random_models;
mod reading;
mod reference;
mod series;
mod simulation;
mod support;
mod tables;
mod variance;
