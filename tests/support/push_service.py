"""A push service, with the browsers behind it. It checks what RFC 8030, 8291 and 8292 have a real one check."""

import asyncio
import json
import os
import re
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode

import http_ece
import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

PORT = 5  # in a world, where no port is real
BODY_BYTES = 4096


def encoded(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


class Device:
    """One browser's subscription, for the sender that has that public key."""

    def __init__(self, endpoint, sender_key):
        self.sender_key = sender_key
        self.private_key, self.auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        point = self.private_key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.json = {"endpoint": endpoint, "keys": {"p256dh": encoded(point), "auth": encoded(self.auth)}}
        self.shown = []  # what has reached it, decrypted
        self.requests = 0
        self.statuses = []  # with which the next requests are answered
        self.delay_s = 0

    @property
    def texts(self):
        return [notification["text"] for notification in self.shown]


class PushService:
    def __init__(self):
        self.devices = []
        self.app = web.Application()
        self.app.router.add_post("/push/{number}", self._push)

    async def join(self, world):
        world._servers[PORT] = (await world._runner(self.app)).server
        self.url = f"http://127.0.0.1:{PORT}"
        return self

    async def listen(self, scene):
        """On a real port."""
        runner = await scene._runner(self.app)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        return self

    def subscribe(self, sender_key):
        self.devices.append(Device(f"{self.url}/push/{len(self.devices)}", sender_key))
        return self.devices[-1]

    async def _push(self, request):
        device, body = self.devices[int(request.match_info["number"])], await request.read()
        device.requests += 1
        await asyncio.sleep(device.delay_s)
        if device.statuses:
            return web.Response(status=device.statuses.pop(0), text="Refused", headers={"location": request.path})
        if len(body) > BODY_BYTES:
            return web.Response(status=413)
        if not request.headers.get("ttl", "").isdecimal() or request.headers.get("content-encoding") != "aes128gcm":
            return web.Response(status=400)
        if not self._is_signed_for(device, request.headers.get("authorization", "")):
            return web.Response(status=403, text='{"reason":"BadJwtToken"}')
        if int(request.headers["ttl"]):  # or else it is dropped, as for a phone that is asleep
            device.shown.append(
                json.loads(http_ece.decrypt(body, private_key=device.private_key, auth_secret=device.auth))
            )
        return web.Response(status=201)

    def _is_signed_for(self, device, authorization):
        parts = re.fullmatch(r"vapid t=([\w.-]+), ?k=([\w-]+)", authorization)
        if not parts or parts[2] != device.sender_key:
            return False
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), urlsafe_b64decode(f"{parts[2]}=="))
        try:
            claims = jwt.decode(parts[1], key, ["ES256"], audience=self.url, options={"require": ["exp", "sub"]})
        except jwt.InvalidTokenError:
            return False
        return claims["exp"] <= time.time() + 86400 and claims["sub"].startswith(("https://", "mailto:"))
