from scipro_agent.providers.batches import OpenAIBatches

__all__ = ["OpenAIBatches"]
