// A room's mesh or points on the GPU.
import * as three from "../vendor/three.js";
import { Box } from "./box.js";
import * as shaders from "./shaders.js";

const { LIT_BOXES } = shaders;
const COLUMNS = [
  ["uv", Float32Array, 2, false],
  ["position", Uint16Array, 3, false],
  ["color", Uint8Array, 3, true],
  ["normal", Int8Array, 3, true],
  ["diameter", Uint8Array, 1, false],
  ["outward", Int8Array, 2, true],
];

/** The JSON header of what web/display.py writes, and where the arrays start. */
function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  return [JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length))), 4 + length];
}

export class Cloud {
  #textured = []; // A material for each of the room's textures.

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
      ...{ storey: [0, 0], members: null, toMembers: new three.Matrix4(), memberTint: [0, 0, 0, 0] },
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
    this.plain = this.mesh.material;
    this.shading = part(three.Mesh, screen, shaders.SCREEN_VERTEX, shaders.SHADE_FRAGMENT);
    this.probing = part(three.Mesh, screen, shaders.SCREEN_VERTEX, shaders.PROBE_FRAGMENT);
    this.renderer.sortObjects = false;
  }

  /** Take a room's bytes. Returns each storey's bounds, and a promise that the textures have been decoded. */
  load(buffer) {
    let [header, offset] = unpack(buffer);
    const take = (Values, count) => {
      const values = new Values(buffer, offset, count);
      offset += values.byteLength;
      return values;
    };
    const geometry = new three.BufferGeometry();
    if (header.triangles) geometry.setIndex(new three.BufferAttribute(take(Uint32Array, 3 * header.triangles), 1));
    for (const [name, Values, width, normalized] of COLUMNS.slice(header.textures.length ? 0 : 1)) {
      geometry.setAttribute(name, new three.BufferAttribute(take(Values, width * header.count), width, normalized));
    }
    this.room?.geometry.dispose();
    this.room = header.triangles ? this.mesh : this.discs;
    this.room.geometry = geometry;
    this.room.position.fromArray(header.origin);
    this.room.scale.setScalar(header.step);
    // Real colours hold the room's own light already.
    this.set({ relief: header.colored ? 0.12 : 0.5 });
    const textures = header.textures.map(({ triangles, bytes }) => ({ triangles, file: take(Uint8Array, bytes) }));
    return [header.storeys.map((bounds) => new three.Box3().setFromArray(bounds)), this.#drape(geometry, textures)];
  }

  /** The triangles come texture by texture, and the plain ones last. */
  async #drape(geometry, textures) {
    for (const material of this.#textured) {
      material.uniforms.map.value.dispose();
      material.uniforms.map.value.image?.close();
      material.dispose();
    }
    const { vertexShader, fragmentShader, side } = this.plain;
    const wrapping = { wrapS: three.RepeatWrapping, wrapT: three.RepeatWrapping, anisotropy: 4 };
    let start = 0;
    this.#textured = textures.map(({ triangles }, number) => {
      geometry.addGroup(start, 3 * triangles, number);
      start += 3 * triangles;
      const uniforms = { ...this.uniforms, map: { value: Object.assign(new three.Texture(), wrapping) } };
      return new three.ShaderMaterial({ uniforms, vertexShader, fragmentShader, side, defines: { TEXTURED: 1 } });
    });
    geometry.addGroup(start, Infinity, textures.length);
    this.mesh.material = [...this.#textured, this.plain];
    const decode = async ({ uniforms }, number) => {
      const image = await createImageBitmap(new Blob([textures[number].file]));
      Object.assign(uniforms.map.value, { image, needsUpdate: true });
    };
    await Promise.all(this.#textured.map(decode));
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
    this.set({ litCount: shown.length });
  }

  /** Light the points of a grid from web/display.py, or with null, none. */
  lightMembers(buffer, tint) {
    this.uniforms.members.value?.dispose();
    if (!buffer) return this.set({ members: null, memberTint: [0, 0, 0, 0] });
    const [{ origin, cell, shape }, offset] = unpack(buffer);
    const members = new three.Data3DTexture(new Uint8Array(buffer, offset), ...shape);
    const smooth = { minFilter: three.LinearFilter, magFilter: three.LinearFilter };
    Object.assign(members, smooth, { format: three.RedFormat, needsUpdate: true });
    const size = shape.map((cells) => cells * cell);
    const box = new Box({ center: origin.map((low, axis) => low + size[axis] / 2), size });
    this.set({ members, memberTint: tint, toMembers: box.toUnitCube(0) });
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
    const dimming = this.uniforms.litCount.value || this.uniforms.members.value ? 0.94 : 1;
    this.set({ pixelsPerMetre, dimming, near: camera.near, far: camera.far });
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
