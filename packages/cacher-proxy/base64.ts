/** Base64, standard or URL-safe, as bytes one to a character; else `undefined`. */
export function decodeBase64(text: string): string | undefined {
  try {
    return atob(
      /[-_]/.test(text) ? text.replaceAll("-", "+").replaceAll("_", "/") : text,
    );
  } catch {
    return undefined;
  }
}

/** Characters that each stand for a byte, as bytes. */
export function toBytes(binary: string): Uint8Array {
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** Bytes as standard Base64. */
export function encodeBase64(bytes: Uint8Array): string {
  let binary = "";
  // A call takes only so many arguments.
  for (let at = 0; at < bytes.length; at += 8192) {
    binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  }
  return btoa(binary);
}
