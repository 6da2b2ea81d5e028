"""XYZ, WMTS and WMS on this machine, drawn from the GeoTIFFs of a folder: a layer for each."""

import io
import math
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import rasterio
from PIL import Image
from rasterio.transform import from_bounds
from rasterio.warp import reproject

from tests.imagery.made import SECRET

EDGE = math.pi * 6_378_137
DEEPEST = 18
OWS = 'xmlns:ows="http://www.opengis.net/ows/1.1" xmlns:xlink="http://www.w3.org/1999/xlink"'


def wmts_capabilities(address, layers):
    entries = "".join(
        f"<Layer><ows:Identifier>{name}</ows:Identifier><ows:WGS84BoundingBox>"
        "<ows:LowerCorner>-119 29</ows:LowerCorner><ows:UpperCorner>-96 35</ows:UpperCorner>"
        '</ows:WGS84BoundingBox><Style isDefault="true"><ows:Identifier>default</ows:Identifier>'
        "</Style><Format>image/png</Format>"
        "<TileMatrixSetLink><TileMatrixSet>web</TileMatrixSet></TileMatrixSetLink>"
        f'<ResourceURL format="image/png" resourceType="tile" template="{address}/{name}/'
        f'{{TileMatrix}}/{{TileCol}}/{{TileRow}}.png?key={SECRET}"/></Layer>'
        for name in layers
    )
    levels = "".join(
        f"<TileMatrix><ows:Identifier>{z}</ows:Identifier>"
        f"<ScaleDenominator>{2 * EDGE / 256 / 2**z / 0.00028}</ScaleDenominator>"
        f"<TopLeftCorner>{-EDGE} {EDGE}</TopLeftCorner>"
        "<TileWidth>256</TileWidth><TileHeight>256</TileHeight>"
        f"<MatrixWidth>{2**z}</MatrixWidth><MatrixHeight>{2**z}</MatrixHeight></TileMatrix>"
        for z in range(DEEPEST + 1)
    )
    return (
        f'<Capabilities xmlns="http://www.opengis.net/wmts/1.0" {OWS} version="1.0.0"><Contents>'
        f"{entries}<TileMatrixSet><ows:Identifier>web</ows:Identifier>"
        f"<ows:SupportedCRS>EPSG:3857</ows:SupportedCRS>{levels}</TileMatrixSet>"
        "</Contents></Capabilities>"
    )


def wms_capabilities(address, layers):
    entries = "".join(
        f"<Layer><Name>{name}</Name><Title>{name}</Title><CRS>EPSG:3857</CRS>"
        '<BoundingBox CRS="EPSG:3857" minx="-14e6" miny="3e6" maxx="-10e6" maxy="5e6"/></Layer>'
        for name in layers
    )
    return (
        f'<WMS_Capabilities xmlns="http://www.opengis.net/wms" {OWS} version="1.3.0"><Capability>'
        "<Request><GetMap><Format>image/png</Format><DCPType><HTTP><Get>"
        f'<OnlineResource xlink:href="{address}/wms?key={SECRET}"/></Get></HTTP></DCPType></GetMap>'
        f"</Request><Layer><Title>all</Title>{entries}</Layer></Capability></WMS_Capabilities>"
    )


class Handler(BaseHTTPRequestHandler):
    """It wants the key. After ``good`` pictures, the next ``bad`` ones get ``status``."""

    def do_GET(self):
        state, address = self.server.state, urlsplit(self.path)
        query = {key.upper(): value for key, value in parse_qsl(address.query)}
        layers = sorted(path.stem for path in state.folder.glob("*.tif"))
        if query.get("KEY") != SECRET:
            return self.answer(403)
        if address.path.endswith(".xml") or query.get("REQUEST") == "GetCapabilities":
            describe = wms_capabilities if address.path == "/wms" else wmts_capabilities
            return self.answer(200, describe(f"http://{self.headers['Host']}", layers).encode())
        state.good.value -= 1
        if state.good.value < 0 < state.bad.value:
            state.bad.value -= 1
            return self.answer(state.status.value, b"<html>Come back later</html>")
        state.sent.value += 1
        return self.map(query) if address.path == "/wms" else self.tile(address.path, query)

    def tile(self, path, query):
        place, _, suffix = path[1:].partition(".")
        layer, *numbers = place.split("/")
        z, x, y = map(int, numbers)
        side, y = 2 * EDGE / 2**z, 2**z - 1 - y if "TMS" in query else y
        bounds = x * side - EDGE, EDGE - (y + 1) * side, (x + 1) * side - EDGE, EDGE - y * side
        image = self.draw(layer, "EPSG:3857", bounds, 256, 256)
        if z > int(query.get("DEEPEST", DEEPEST)) or not image.getbbox():
            return self.answer(404)
        image = image.quantize() if "PALETTE" in query else image
        return self.send(image.convert("RGB") if suffix == "jpeg" else image, suffix)

    def map(self, query):
        bounds = [float(each) for each in query["BBOX"].split(",")]
        crs = query["CRS" if query["VERSION"] == "1.3.0" else "SRS"]
        if query.get("CRS") == "EPSG:4326":
            bounds = [bounds[at] for at in (1, 0, 3, 2)]
        size = int(query["WIDTH"]), int(query["HEIGHT"])
        self.send(self.draw(query["LAYERS"], crs, bounds, *size), "png")

    def draw(self, layer, crs, bounds, width, height):
        rgba = np.zeros((4, height, width), np.uint8)
        place = {"dst_crs": crs, "dst_transform": from_bounds(*bounds, width, height)}
        with rasterio.open(self.server.state.folder / f"{layer}.tif") as source:
            bands = rasterio.band(source, [1, 2, 3])
            reproject(bands, rgba, dst_alpha=4, **place)
        return Image.fromarray(rgba.transpose(1, 2, 0))

    def send(self, image, kind):
        image.save(body := io.BytesIO(), kind, quality=95, compress_level=1)
        self.answer(200, body.getvalue())

    def answer(self, code, body=b""):
        self.send_response(code)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
