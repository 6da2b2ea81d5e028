// The server counts rows downwards, and the map's y runs upwards.

export const flip = (points) => points.map(([x, y]) => [x, -y]);
export const toPolygon = (rings) => new ol.geom.Polygon(rings.map(flip));
export const toExtent = ([left, top, right, bottom]) => [left, -bottom, right, -top];
export const toRing = (polygon) => flip(polygon.getCoordinates()[0]);
