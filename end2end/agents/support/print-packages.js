// Tells scripts/test-agents.sh what to install, so that each version is written in one place.

import { PROGRAMS } from "../programs/index.js";

for (const program of PROGRAMS) console.log(program.package);
