const SOCKET_PATH = "/api/board";

const createCallError = (code, message) => Object.assign(new Error(message), { code });

/** Calls the console's server (`console/board_socket.py`), and connects whenever it has to. */
class BoardSocket {
  /** `credentials` is the first message: the token, the exercise and the side. */
  constructor(credentials) {
    Object.assign(this, { credentials, pendingCalls: new Map(), nextId: 1, connection: null });
  }

  /** Returns the response, or rejects with an Error whose `code` names a gRPC status. */
  async call(method, request = {}) {
    if (this.isClosed) throw createCallError("CANCELLED", "the page was closed");
    const socket = await (this.connection ??= this.connect());
    const id = this.nextId++;
    return new Promise((resolve, reject) => {
      this.pendingCalls.set(id, { resolve, reject });
      socket.send(JSON.stringify({ id, method, request }));
    });
  }

  connect() {
    const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${SOCKET_PATH}`);
    socket.onmessage = ({ data }) => {
      const { id, response, error } = JSON.parse(data);
      const { resolve, reject } = this.pendingCalls.get(id);
      this.pendingCalls.delete(id);
      if (error) reject(createCallError(error.code, error.message));
      else resolve(response);
    };
    socket.onclose = () => this.disconnect();
    return new Promise((resolve, reject) => {
      this.socket = socket;
      this.pendingCalls.set("connection", { reject });
      socket.onopen = () => {
        socket.send(JSON.stringify(this.credentials));
        resolve(socket);
      };
    });
  }

  /** Fails every pending call. The next call connects again. */
  disconnect() {
    if (!this.socket) return;
    Object.assign(this.socket, { onmessage: null, onclose: null }).close();
    Object.assign(this, { socket: null, connection: null });
    const error = createCallError("UNAVAILABLE", "the console's server does not answer");
    error.isDisconnection = true;
    for (const { reject } of this.pendingCalls.values()) reject(error);
    this.pendingCalls.clear();
  }

  close() {
    this.isClosed = true;
    this.disconnect();
  }
}
