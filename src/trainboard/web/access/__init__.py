"""Who is asking, and what the cluster lets them do."""
