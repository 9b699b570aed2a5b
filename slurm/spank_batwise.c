/* Give sbatch, salloc and srun the option --predict-time[=only]. The Lua plugins act on it.
 *
 *   cc -shared -fPIC -o spank_batwise.so spank_batwise.c
 */
#include <stdint.h>
#include <string.h>

#include <slurm/spank.h>

SPANK_PLUGIN(batwise, 1);

static int check_value(int id, const char *value, int remote)
{
	(void) id;
	/* An srun inside the job inherits the option, and Slurm then spells no value "(null)". */
	if (remote || !value || !*value || !strcmp(value, "(null)") || !strcmp(value, "only"))
		return ESPANK_SUCCESS;
	slurm_error("--predict-time takes no value but \"only\"");
	return -1;
}

static struct spank_option option = {
	"predict-time", "only", "Show the expected wait; with =only, do not submit.", 2, 0, check_value,
};

/* sbatch and salloc ignore a static table of options, so this one is registered. */
int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	(void) argc;
	(void) argv;
	spank_option_register(spank, &option);
	return ESPANK_SUCCESS;
}
