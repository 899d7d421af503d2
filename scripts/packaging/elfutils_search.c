// SPDX-License-Identifier: GPL-2.0-only
/*
 * The static libraries of elfutils 0.192, which Debian 13 ships, call these wrappers of tsearch(3)
 * and do not contain them. The linker takes this file only then. It has no locks, like the trees
 * of earlier versions.
 */
#include <search.h>
#include <stddef.h>

/* Only the first member of elfutils' structure. */
struct search_tree {
	void *root;
};

void eu_search_tree_init(struct search_tree *tree);
void eu_search_tree_fini(struct search_tree *tree, void (*free_node)(void *));
void eu_tdestroy(struct search_tree *tree, void (*free_node)(void *));
void *eu_tsearch(const void *key, struct search_tree *tree, __compar_fn_t compare);
void *eu_tfind(const void *key, struct search_tree *tree, __compar_fn_t compare);
void *eu_tdelete(const void *key, struct search_tree *tree, __compar_fn_t compare);

void eu_search_tree_init(struct search_tree *tree)
{
	tree->root = NULL;
}

void eu_search_tree_fini(struct search_tree *tree, void (*free_node)(void *))
{
	eu_tdestroy(tree, free_node);
}

void eu_tdestroy(struct search_tree *tree, void (*free_node)(void *))
{
	tdestroy(tree->root, free_node);
	tree->root = NULL;
}

void *eu_tsearch(const void *key, struct search_tree *tree, __compar_fn_t compare)
{
	return tsearch(key, &tree->root, compare);
}

void *eu_tfind(const void *key, struct search_tree *tree, __compar_fn_t compare)
{
	return tfind(key, &tree->root, compare);
}

void *eu_tdelete(const void *key, struct search_tree *tree, __compar_fn_t compare)
{
	return tdelete(key, &tree->root, compare);
}
