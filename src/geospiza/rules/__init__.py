"""The learner behind `RuleClassifier`: short ordered lists of rules over a table's columns."""
