"""What may be spent and used: budgets, token caps, route policy and markers."""
