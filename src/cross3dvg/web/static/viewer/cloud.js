// A room's points on the GPU. The first pass draws them, less the near walls and the ceiling; the second shades them
// from the depth of their neighbours on screen, which gives shape even to a scan without colour.
import * as three from "../vendor/three.js";

const LIT_BOXES = 2;

const POINT_VERTEX = `
  attribute vec3 color;
  attribute float diameter;
  attribute vec2 outward;
  uniform float pixelsPerMetre, cut, skirting, cutWalls, dimming, relief;
  uniform vec3 litLow[${LIT_BOXES}], litHigh[${LIT_BOXES}];
  uniform vec4 litTint[${LIT_BOXES}];
  varying vec3 shade;
  varying vec2 slant;

  void main() {
    vec3 place = (modelMatrix * vec4(position, 1.0)).xyz;
    bool nearWall = place.z > skirting && dot(outward, cameraPosition.xy - place.xy) > -0.3 * length(outward);
    bool hidden = place.z > cut || (cutWalls > 0.5 && nearWall);
    shade = color * dimming;
    for (int box = 0; box < ${LIT_BOXES}; box++) {
      if (all(greaterThan(place, litLow[box])) && all(lessThan(place, litHigh[box]))) {
        shade = mix(color, litTint[box].rgb, litTint[box].a);
        hidden = false;
      }
    }
    vec4 seen = viewMatrix * vec4(place, 1.0);
    vec3 facing = mat3(viewMatrix) * normal;
    facing *= -sign(dot(facing, seen.xyz));
    shade *= 1.0 - relief * (1.0 - max(dot(facing, vec3(-0.34, 0.72, 0.6)), 0.0));
    slant = vec2(facing.x, -facing.y) / max(dot(facing, normalize(-seen.xyz)), 0.45);
    gl_Position = hidden ? vec4(2.0, 2.0, 2.0, 1.0) : projectionMatrix * seen;
    gl_PointSize = clamp(0.001 * diameter * pixelsPerMetre / -seen.z + 0.6, 1.5, 64.0);
  }`;

const POINT_FRAGMENT = `
  varying vec3 shade;
  varying vec2 slant;

  void main() {
    vec2 offset = gl_PointCoord - 0.5;
    if (length(vec3(offset, dot(offset, slant))) > 0.54) discard;
    gl_FragColor = vec4(shade, 1.0);
  }`;

const SCREEN_VERTEX = `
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

const SHADE_FRAGMENT = `${DISTANCE}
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

const PROBE_FRAGMENT = `${DISTANCE}
  uniform vec2 probe;

  void main() {
    float steps = floor(65535.0 * distanceAt(probe) / far);
    gl_FragColor = vec4(floor(steps / 256.0), mod(steps, 256.0), 0.0, 255.0) / 255.0;
  }`;

export class Cloud {
  constructor(canvas) {
    this.renderer = new three.WebGLRenderer({ canvas, alpha: true, depth: false });
    this.target = new three.WebGLRenderTarget(1, 1, {
      depthTexture: new three.DepthTexture(1, 1),
      minFilter: three.NearestFilter,
      magFilter: three.NearestFilter,
    });
    this.probeTarget = new three.WebGLRenderTarget(1, 1);
    const values = {
      ...{ pixelsPerMetre: 1, cut: 0, skirting: 0, cutWalls: 1, dimming: 1, relief: 0, near: 1, far: 2 },
      ...{ colors: this.target.texture, depths: this.target.depthTexture },
      ...{ pixel: new three.Vector2(), probe: new three.Vector2() },
      litLow: new Float32Array(3 * LIT_BOXES),
      litHigh: new Float32Array(3 * LIT_BOXES),
      litTint: new Float32Array(4 * LIT_BOXES),
    };
    this.uniforms = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }]));
    const part = (Kind, geometry, vertexShader, fragmentShader) => {
      const material = new three.ShaderMaterial({ uniforms: this.uniforms, vertexShader, fragmentShader });
      return Object.assign(new Kind(geometry, material), { frustumCulled: false });
    };
    const screen = new three.PlaneGeometry(2, 2);
    this.points = part(three.Points, new three.BufferGeometry(), POINT_VERTEX, POINT_FRAGMENT);
    this.shading = part(three.Mesh, screen, SCREEN_VERTEX, SHADE_FRAGMENT);
    this.probing = part(three.Mesh, screen, SCREEN_VERTEX, PROBE_FRAGMENT);
    this.renderer.sortObjects = false;
  }

  /** Take the bytes that web/display.py writes. Returns the room's bounds. */
  load(buffer) {
    const length = new DataView(buffer).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
    const geometry = new three.BufferGeometry();
    let offset = 4 + length;
    for (const [name, Values, width, normalized] of [
      ["position", Uint16Array, 3, false],
      ["color", Uint8Array, 3, true],
      ["normal", Int8Array, 3, true],
      ["diameter", Uint8Array, 1, false],
      ["outward", Int8Array, 2, true],
    ]) {
      const values = new Values(buffer, offset, width * header.count);
      geometry.setAttribute(name, new three.BufferAttribute(values, width, normalized));
      offset += values.byteLength;
    }
    this.points.geometry.dispose();
    this.points.geometry = geometry;
    this.points.position.fromArray(header.origin);
    this.points.scale.setScalar(header.step);
    // Real colours hold the room's own light already.
    this.set({ relief: header.colored ? 0.12 : 0.5 });
    return new three.Box3().setFromArray([...header.low, ...header.high]);
  }

  set(values) {
    for (const [name, value] of Object.entries(values)) this.uniforms[name].value = value;
  }

  /** Points in these `{bounds, tint}` are never cut away, and the rest of the room steps back. */
  light(boxes) {
    const { litLow, litHigh, litTint } = this.uniforms;
    for (let slot = 0; slot < LIT_BOXES; slot++) {
      const box = boxes[slot];
      litLow.value.set(box?.bounds.min.toArray() ?? [0, 0, 0], 3 * slot);
      litHigh.value.set(box?.bounds.max.toArray() ?? [0, 0, 0], 3 * slot);
      litTint.value.set(box?.tint ?? [0, 0, 0, 0], 4 * slot);
    }
    this.set({ dimming: boxes.length ? 0.94 : 1 });
  }

  resize(width, height) {
    const [columns, rows] = [width, height].map((side) => Math.round(side * Math.min(devicePixelRatio, 2)));
    this.renderer.setSize(columns, rows, false);
    this.target.setSize(columns, rows);
    this.uniforms.pixel.value.set(1 / columns, 1 / rows);
  }

  draw(camera) {
    const pixelsPerMetre = (camera.projectionMatrix.elements[5] * this.target.height) / 2;
    this.set({ pixelsPerMetre, near: camera.near, far: camera.far });
    this.#pass(this.points, camera, this.target);
    this.#pass(this.shading, camera, null);
  }

  /** How far along the camera's axis the last drawing's surface is at a spot from -1 to 1, or null over the void. */
  depthAt(spot, camera) {
    this.uniforms.probe.value.copy(spot).addScalar(1).divideScalar(2);
    this.#pass(this.probing, camera, this.probeTarget);
    const bytes = new Uint8Array(4);
    this.renderer.readRenderTargetPixels(this.probeTarget, 0, 0, 1, 1, bytes);
    const share = (256 * bytes[0] + bytes[1]) / 65535;
    return share < 0.98 ? share * camera.far : null;
  }

  #pass(part, camera, target) {
    this.renderer.setRenderTarget(target);
    this.renderer.render(part, camera);
  }
}
