"""Streaming entity resolution by MCMC, after Grant and Wang (2015). Arrays only."""
