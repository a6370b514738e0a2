"""The web app: pages, the JSON API behind them, and the gateway that opens viewers.

app         takes each request to the dashboard or to the gateway, by its host
access/     who is asking, and what the cluster lets them do
api/        the JSON API, whose reads are also live over a WebSocket
pages       HTML frames, which the modules in static/ fill from that API
gateway/    the proxy to viewers' pods
"""
