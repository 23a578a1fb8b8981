"""Who sits: ratings, billing, policy, learning and the ranking that follows from them."""
