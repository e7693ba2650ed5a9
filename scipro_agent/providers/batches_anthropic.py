from scipro_agent.providers.batches import AnthropicBatches

__all__ = ["AnthropicBatches"]
