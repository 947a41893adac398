// Prints Octokit's signature of standard input.
import { text } from "node:stream/consumers";

import { sign } from "@octokit/webhooks-methods";

process.stdout.write(await sign(process.env.SECRET ?? "", await text(process.stdin)));
