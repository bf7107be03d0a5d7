/* roles.h: what the pointers in mpi_signatures.h stand for, where a kind alone does not tell.
 *
 * A list has entries ROLE:NAME. A role is a direction, an element and perhaps a length:
 *   <  the call reads it, and a replay compares it       >  the call writes it
 *   =  both                                              .  neither matters
 *   i l n  integers, as in the signatures                b  bytes
 *   s  a string                                          S  a status
 *   c t o q g w f h  handles, as in the signatures
 *   v  a value that MPI keeps and gives back, which may be an address of the program's
 *   V  the same, but never an address of MPI's
 * [NAME] is the parameter that has the length, [3NAME] three times that, and [dims] the number of
 * the communicator's dimensions. @KIND is a function that MPI calls back; see callbacks.c.
 *
 * A function with a pointer that has no role here is not covered. */
#pragma once

// clang-format off
/** For pointers of these names in any function. */
#define RK_USUAL_ROLES \
    ">i:flag >i:rank >i:size >i:newrank >i:rank_source >i:rank_dest >i:ndims >i:result " \
    ">i:resultlen >i:indegree >i:outdegree >i:weighted >i:amode >i:nneighbors >i:nnodes " \
    ">i:nedges >i:provided >i:commute >i:index >i:outcount >i:num_integers >i:num_addresses " \
    ">i:num_datatypes >i:combiner >n:count >l:disp >l:offset >l:extent >l:lb >l:true_lb " \
    ">l:true_extent >S:status >S[count]:statuses >i[outcount]:indices >h:errhandler " \
    ">h:info_used >h:message >q:request =q[count]:requests >v:attribute_val >s:comm_name " \
    ">s:type_name >s:win_name >s:port_name >s:name >s:datarep <i[ndims]:dims <i[ndims]:periods " \
    "<i[n]:ranks <i[3n]:ranges <n[count]:blocklengths .l:displacements <t[count]:types " \
    ">i[max_integers]:integers >l[max_addresses]:addresses >t[max_datatypes]:datatypes " \
    "=n:position .v:baseptr <v:base .v:argc .v:argv .i:weights .i:sourceweights .i:destweights "

/** Expands X(names without "MPI_", roles). These come before the usual ones and the kinds. */
#define RK_SPECIAL_ROLES(X) \
    X("Buffer_attach", "<v:buffer") \
    X("Buffer_detach", ">v:buffer_addr >n:size") \
    X("Cancel Start", "<q:request") \
    X("Cart_coords Cart_get", ">i[dims]:dims >i[dims]:periods >i[dims]:coords") \
    X("Cart_rank Cart_sub", "<i[dims]:coords <i[dims]:remain_dims") \
    X("Comm_accept Comm_connect", ".s:port_name .h:info") \
    X("Comm_join", ".i:fd") \
    X("Comm_set_attr Type_set_attr Win_set_attr", "<v:attribute_val") \
    X("Dims_create", "=i[ndims]:dims") \
    X("Dist_graph_create", "<i[n]:sources <i[n]:degrees .i:destinations") \
    X("Dist_graph_create_adjacent", "<i[indegree]:sources <i[outdegree]:destinations") \
    X("Dist_graph_neighbors", ">i[maxindegree]:sources >i[maxindegree]:sourceweights " \
      ">i[maxoutdegree]:destinations >i[maxoutdegree]:destweights") \
    X("Errhandler_free", "=h:errhandler") \
    X("File_get_size Pack_external_size Type_size_x", ">l:size") \
    X("Free_mem Win_detach", ".v:base") \
    X("Get_count Get_elements", ".S:status") \
    X("Get_elements_x", ".S:status >l:count") \
    X("Graph_create Graph_map", "<i[nnodes]:index .i:edges") \
    X("Graph_get", ">i[maxindex]:index >i[maxedges]:edges") \
    X("Graph_neighbors", ">i[maxneighbors]:neighbors") \
    X("Group_translate_ranks", "<i[n]:ranks1 >i[n]:ranks2") \
    X("Imrecv Mrecv", "=h:message") \
    X("Intercomm_create", ".c:peer_comm .i:remote_leader") \
    X("Intercomm_create_from_groups", ".g:remote_group .i:remote_leader") \
    X("Op_create", "@operator:user_fn") \
    X("Pack_external Unpack_external", "=l:position") \
    X("Pack_size Type_size", ">n:size") \
    X("Pready_list", "<i[length]:partitions") \
    X("Session_finalize", "=h:session") \
    X("Session_init", ">h:session") \
    X("Startall", "<q[count]:requests") \
    X("Testsome Waitsome", "=q[incount]:requests >S[outcount]:statuses") \
    X("Topo_test", ">i:status") \
    X("Type_commit", "=t:datatype") \
    X("Type_create_darray", "<n[ndims]:gsizes <i[ndims]:distribs .i:dargs <i[ndims]:psizes") \
    X("Type_create_hvector Type_create_resized", ".l:stride .l:lb .l:extent") \
    X("Type_create_subarray", "<n[ndims]:sizes <n[ndims]:subsizes <n[ndims]:starts") \
    X("Win_shared_query", ">l:size >n:disp_unit >V:baseptr")
// clang-format on
