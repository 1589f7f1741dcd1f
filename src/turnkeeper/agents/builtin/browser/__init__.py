"""The browser: Chromium, driven by Playwright's MCP server, behind a proxy that applies `web_fetch`'s address rules."""
