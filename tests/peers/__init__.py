"""Compares Turnkeeper with other gateways, each as a black box between a stand-in Telegram and a stand-in model.

Nothing here imports Turnkeeper or the stand-ins of its own tests, so every gateway is judged by the same outside view.
"""
