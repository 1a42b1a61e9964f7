// The parts of three.js that the viewer uses. The package's build bundles them into static/vendor/three.js.
export {
  Box3,
  BufferAttribute,
  BufferGeometry,
  DepthTexture,
  DoubleSide,
  Matrix4,
  Mesh,
  NearestFilter,
  PerspectiveCamera,
  PlaneGeometry,
  Points,
  Raycaster,
  ShaderMaterial,
  Vector2,
  Vector3,
  WebGLRenderTarget,
  WebGLRenderer,
} from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
