"""From datasets to examples on the model's grid."""
