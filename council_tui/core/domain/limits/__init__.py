"""What stops the spending: budgets, token caps, availability markers and guardrails."""
