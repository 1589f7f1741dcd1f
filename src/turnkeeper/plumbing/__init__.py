"""What any program needs and no layer owns: HTTP sessions, proxies, parsers and shared pools."""
