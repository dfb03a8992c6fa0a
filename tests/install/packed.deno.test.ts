// These share one process, so that the packages are packed once.

import "./bundles.ts";
import "./jsr.ts";
import "./tarballs.ts";
