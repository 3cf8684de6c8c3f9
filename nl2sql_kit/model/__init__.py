"""The network, the predictor around it, and the run folder that stores both."""
