"""The sent view: a request as the provider's client builds it."""
