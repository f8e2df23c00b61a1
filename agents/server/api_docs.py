"""Swagger UI at /docs, from files on this machine."""

import base64
import hashlib
import re

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from agents.server.guard import CONTENT_POLICY

_FILES = "/docs/files"


def add_api_docs(app: FastAPI) -> None:
    page = get_swagger_ui_html(
        openapi_url="/openapi.json",
        title="hexenv API",
        swagger_js_url=f"{_FILES}/swagger-ui-bundle.js",
        swagger_css_url=f"{_FILES}/swagger-ui.css",
        swagger_favicon_url=f"{_FILES}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},
    ).body
    scripts = " ".join(map(_permit, re.findall(rb"<script>(.*?)</script>", page, re.DOTALL)))
    policy = f"{CONTENT_POLICY}; script-src 'self' {scripts}; style-src 'self' 'unsafe-inline'"

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    app.mount(_FILES, StaticFiles(packages=[("fastapi_offline", "static")]))


def _permit(script: bytes) -> str:
    """What lets exactly this inline script run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"
