package transforms

// Rules returns every rule, in the order in which they run.
func Rules() []Rule {
	return []Rule{
		duplicateKey,
		unquotedString,

		removedKind,
		apiVersion,
		staleBody,

		undeclaredField,

		duplicateEnv,
		duplicateEntry,

		duplicateResource,

		schedulerConfig,
		leaderElection,
		schedulerRBAC,

		daskEnv,
		sparkPullPolicy,
		sparkKueue,
	}
}
