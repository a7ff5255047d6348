// Package reserved knows the names that a user's objects cannot have: Spanner's own,
// and those that mark what the library makes in a user's database.
package reserved

// Prefix begins the name of each such table, constraint, stream, slot and schema operation.
const Prefix = "keyspan_"

// Live begins the name of each object that a live move makes in its source, and of its change stream.
const Live = Prefix + "live_"
