"""The panels for reader studies and cohorts, which the radiograph and progression modules share."""
