from scipro_agent.providers.errors import ServerError as Complaint

__all__ = ["Complaint"]
