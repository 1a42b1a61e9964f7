// A room's mesh or points on the GPU.
import * as three from "../vendor/three.js";
import * as shaders from "./shaders.js";

const { LIT_BOXES } = shaders;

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
      ...{ pixelsPerMetre: 1, cut: 0, ground: 0, seeIn: 1, dimming: 1, relief: 0, near: 1, far: 2 },
      ...{ colors: this.target.texture, depths: this.target.depthTexture },
      ...{ pixel: new three.Vector2(), probe: new three.Vector2() },
      sight: [0, 0, 0, 0],
      litCount: 0,
      litBox: new Float32Array(16 * LIT_BOXES),
      litTint: new Float32Array(4 * LIT_BOXES),
    };
    this.uniforms = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, { value }]));
    const part = (Kind, geometry, vertexShader, fragmentShader) => {
      const material = new three.ShaderMaterial({ uniforms: this.uniforms, vertexShader, fragmentShader });
      material.side = three.DoubleSide;
      return Object.assign(new Kind(geometry, material), { frustumCulled: false });
    };
    const screen = new three.PlaneGeometry(2, 2);
    this.discs = part(three.Points, undefined, shaders.DISC_VERTEX, shaders.DISC_FRAGMENT);
    this.mesh = part(three.Mesh, undefined, shaders.MESH_VERTEX, shaders.MESH_FRAGMENT);
    this.shading = part(three.Mesh, screen, shaders.SCREEN_VERTEX, shaders.SHADE_FRAGMENT);
    this.probing = part(three.Mesh, screen, shaders.SCREEN_VERTEX, shaders.PROBE_FRAGMENT);
    this.renderer.sortObjects = false;
  }

  /** Take the bytes that web/display.py writes. Returns the room's bounds. */
  load(buffer) {
    const length = new DataView(buffer).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
    const geometry = new three.BufferGeometry();
    const triangles = new Uint32Array(buffer, 4 + length, 3 * header.triangles);
    if (triangles.length) geometry.setIndex(new three.BufferAttribute(triangles, 1));
    let offset = 4 + length + triangles.byteLength;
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
    this.room?.geometry.dispose();
    this.room = triangles.length ? this.mesh : this.discs;
    this.room.geometry = geometry;
    this.room.position.fromArray(header.origin);
    this.room.scale.setScalar(header.step);
    // Real colours hold the room's own light already.
    this.set({ relief: header.colored ? 0.12 : 0.5 });
    return new three.Box3().setFromArray(header.bounds);
  }

  set(values) {
    for (const [name, value] of Object.entries(values)) this.uniforms[name].value = value;
  }

  /** Points in these `{box, tint}` are never cut away, and the rest of the room steps back. */
  light(boxes) {
    const shown = boxes.slice(0, LIT_BOXES);
    shown.forEach(({ box, tint }, slot) => {
      box.toUnitCube(0.01).toArray(this.uniforms.litBox.value, 16 * slot);
      this.uniforms.litTint.value.set(tint, 4 * slot);
    });
    this.set({ litCount: shown.length, dimming: shown.length ? 0.94 : 1 });
  }

  /** At most `count` of the room's points, spread over all of it. */
  sample(count) {
    const { position } = this.room.geometry.attributes;
    const stride = Math.ceil(position.count / count);
    this.room.updateMatrix();
    return Array.from({ length: Math.ceil(position.count / stride) }, (_, step) =>
      new three.Vector3().fromBufferAttribute(position, step * stride).applyMatrix4(this.room.matrix),
    );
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
    this.#pass(this.room, camera, this.target);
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
