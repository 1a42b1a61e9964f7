// GLSL. The first pass draws the room, less whatever would block the view; the second shades it from the depth of
// each pixel's neighbours, which gives shape even to a scan without colour.

export const LIT_BOXES = 16;

const SURFACE = `
  uniform float relief;
  varying vec3 shade, seen;

  vec4 lighted(vec3 color, vec3 facing) {
    return vec4(color * (1.0 - relief * (1.0 - max(dot(facing, vec3(-0.34, 0.72, 0.6)), 0.0))), 1.0);
  }`;

const PLACEMENT = `${SURFACE}
  attribute vec3 color;
  attribute vec2 outward;
  uniform float ground, seeIn;
  uniform vec4 sight;
  varying vec3 place;

  // Whether the vertex lies between the camera and the ball that the view is focused on.
  bool blocksSight() {
    vec3 back = normalize(cameraPosition - sight.xyz), offset = place - sight.xyz;
    return dot(offset, back) > 0.6 * sight.w && length(cross(offset, back)) < sight.w;
  }

  // Sets place and seen, and says whether the vertex is out of the way.
  bool placeVertex() {
    place = (modelMatrix * vec4(position, 1.0)).xyz;
    seen = (viewMatrix * vec4(place, 1.0)).xyz;
    gl_Position = projectionMatrix * vec4(seen, 1.0);
    float height = place.z - ground;
    bool nearWall = height > 0.14 && dot(outward, cameraPosition.xy - place.xy) > -0.3 * length(outward);
    return !(seeIn > 0.5 && (nearWall || (height > 1.2 && blocksSight())));
  }`;

const LIGHT = `
  uniform float cut, dimming;
  uniform vec2 storey;
  uniform int litCount;
  uniform mat4 litBox[${LIT_BOXES}], toMembers;
  uniform vec4 litTint[${LIT_BOXES}], memberTint;
  uniform lowp sampler3D members;

  bool inUnitCube(vec3 spot) {
    return all(lessThan(abs(spot), vec3(0.5)));
  }

  // A place's colour, with an alpha of 1 if it is shown. What is lit is shown anywhere on its storey.
  vec4 tinted(vec3 place, vec3 color, bool outOfTheWay) {
    if (place.z < storey.x || place.z > storey.y) return vec4(0.0);
    vec4 result = vec4(color * dimming, float(outOfTheWay && place.z < cut));
    for (int box = 0; box < litCount; box++) {
      vec4 tint = litTint[box];
      if (inUnitCube((litBox[box] * vec4(place, 1.0)).xyz)) result = vec4(mix(color, tint.rgb, tint.a), 1.0);
    }
    vec3 spot = (toMembers * vec4(place, 1.0)).xyz;
    if (memberTint.a > 0.0 && inUnitCube(spot) && textureLod(members, spot + 0.5, 0.0).r > 0.1) {
      result = vec4(mix(color, memberTint.rgb, memberTint.a), 1.0);
    }
    return result;
  }`;

export const MESH_VERTEX = `${PLACEMENT}
  varying float outOfTheWay;
  varying vec2 texel;

  void main() {
    outOfTheWay = float(placeVertex());
    shade = color;
    texel = uv;
  }`;

export const MESH_FRAGMENT = `${SURFACE}${LIGHT}
  uniform sampler2D map;
  varying vec3 place;
  varying float outOfTheWay;
  varying vec2 texel;

  void main() {
    vec3 color = shade;
    #ifdef TEXTURED
      color *= texture2D(map, vec2(texel.x, 1.0 - texel.y)).rgb;
    #endif
    vec3 facing = normalize(cross(dFdx(seen), dFdy(seen)));
    vec4 result = tinted(place, color, outOfTheWay > 0.6);
    if (result.a == 0.0) discard;
    gl_FragColor = lighted(result.rgb, facing);
  }`;

export const DISC_VERTEX = `${PLACEMENT}${LIGHT}
  attribute float diameter;
  uniform float pixelsPerMetre;
  varying vec3 slant;

  void main() {
    bool outOfTheWay = placeVertex();
    vec4 result = tinted(place, color, outOfTheWay);
    if (result.a == 0.0) gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
    vec3 facing = mat3(viewMatrix) * normal;
    facing *= -sign(dot(facing, seen));
    shade = lighted(result.rgb, facing).rgb;
    slant = vec3(vec2(facing.x, -facing.y) / max(dot(facing, normalize(-seen)), 0.45), 0.001 * diameter);
    gl_PointSize = clamp(slant.z * pixelsPerMetre / -seen.z + 0.6, 1.5, 96.0);
  }`;

export const DISC_FRAGMENT = `${SURFACE}
  uniform float near, far;
  varying vec3 slant;

  void main() {
    vec3 offset = vec3(gl_PointCoord - 0.5, dot(gl_PointCoord - 0.5, slant.xy));
    if (length(offset) > 0.54) discard;
    // Discs are slightly domed, so where they overlap each pixel goes to the nearest point.
    float away = -seen.z + slant.z * (offset.z + dot(offset, offset));
    gl_FragDepth = far / (far - near) * (1.0 - near / away);
    gl_FragColor = vec4(shade, 1.0);
  }`;

export const SCREEN_VERTEX = `
  varying vec2 spot;

  void main() {
    spot = uv;
    gl_Position = vec4(position.xy, 0.0, 1.0);
  }`;

const DISTANCE = `
  uniform sampler2D depths;
  uniform float near, far;

  float distanceAt(vec2 spot) {
    return near * far / (far - texture2D(depths, spot).r * (far - near));
  }`;

export const SHADE_FRAGMENT = `${DISTANCE}
  uniform sampler2D colors;
  uniform vec2 pixel;
  uniform float pixelsPerMetre;
  varying vec2 spot;

  // How far a spot lies behind the middle of two opposite neighbours: zero on any flat surface, however it slants.
  float hollow(float here, vec2 offset, float noise, float reach) {
    vec2 sides = vec2(distanceAt(spot + offset * pixel), distanceAt(spot - offset * pixel));
    float behind = here - 0.5 * (min(sides.x, here + reach) + min(sides.y, here + reach));
    return smoothstep(noise, reach, behind);
  }

  void main() {
    vec4 color = texture2D(colors, spot);
    if (color.a == 0.0) discard;
    float here = distanceAt(spot);
    float metre = pixelsPerMetre / here;
    float edges = 0.0, corners = 0.0;
    // Each pixel looks in its own directions, which turns bands of shadow into a fine grain.
    float grain = fract(52.98 * fract(dot(gl_FragCoord.xy, vec2(0.06711, 0.00584))));
    for (int turn = 0; turn < 4; turn++) {
      float angle = 0.785 * (float(turn) + grain);
      vec2 way = vec2(cos(angle), sin(angle));
      edges += hollow(here, way * max(1.5, 0.012 * metre), 0.02, 0.14);
      corners += hollow(here, way * (0.03 + 0.03 * (float(turn) + grain)) * metre, 0.008, 0.2);
    }
    gl_FragColor = vec4(color.rgb * exp(-0.12 * edges - 0.13 * corners), 1.0);
  }`;

export const PROBE_FRAGMENT = `${DISTANCE}
  uniform vec2 probe;

  void main() {
    float steps = floor(65535.0 * distanceAt(probe) / far);
    gl_FragColor = vec4(floor(steps / 256.0), mod(steps, 256.0), 0.0, 255.0) / 255.0;
  }`;
