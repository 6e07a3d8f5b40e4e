"""The experiments of Whang, Lofgren and Garcia-Molina, section 6."""
