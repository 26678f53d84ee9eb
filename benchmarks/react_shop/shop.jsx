// A shop that is drawn wholly by script, on the libraries that such shops use.
import {
    AppBar, Box, Breadcrumbs, Button, Card, CardContent, CardMedia, Chip, Container, CssBaseline, Link, Rating, Stack, Tab,
    Table, TableBody, TableCell, TableRow, Tabs, TextField, Toolbar, Typography,
} from "@mui/material";
import {QueryClient, QueryClientProvider, useQuery} from "@tanstack/react-query";
import React from "react";
import {createRoot} from "react-dom/client";
import {BrowserRouter, Route, Routes, useParams} from "react-router-dom";

const useApi = path => useQuery({queryKey: [path], queryFn: () => fetch(`/api/${path}.json`).then(got => got.json())}).data;

const Cards = ({products, kind}) => (
    <Box sx={{display: "grid", gridTemplateColumns: "repeat(4, 1fr)", gap: 2}}>
        {products.map(product => (
            <Card key={product.id} className={kind}>
                <CardMedia component="img" height="140" image={`/pictures/${product.id}.jpg`}/>
                <CardContent>
                    <Link href={`/product/${product.id}`}>{product.name}</Link>
                    <Rating value={product.rating} readOnly/>
                    <Typography>${product.price}</Typography>
                </CardContent>
            </Card>
        ))}
    </Box>
);

function List() {
    const list = useApi(`list/${useParams().page}`);
    return list && <>
        <Cards products={list.products} kind="product"/>
        {list.next && <Button className="next" href={`/list/${list.next}`}>Next</Button>}
    </>;
}

function Product() {
    const product = useApi(`product/${useParams().id}`);
    return product && <>
        <Breadcrumbs><Link href="/list/1">All</Link><Typography>{product.name}</Typography></Breadcrumbs>
        <Typography variant="h1">{product.name}</Typography>
        <Typography className="price">${product.price}</Typography>
        <Stack direction="row">{product.tags.map(tag => <Chip key={tag} label={tag}/>)}</Stack>
        <Table><TableBody>
            {product.facts.map(([name, value]) => <TableRow key={name}><TableCell>{name}</TableCell><TableCell>{value}</TableCell></TableRow>)}
        </TableBody></Table>
        <Cards products={product.related} kind="related"/>
    </>;
}

function Shop() {
    const menu = useApi("menu") ?? [];
    localStorage.setItem("last visit", location.pathname);
    return <BrowserRouter>
        <CssBaseline/>
        <AppBar position="static"><Toolbar>
            <Tabs value={false}>{menu.map(name => <Tab key={name} label={name}/>)}</Tabs>
            <TextField label="Search"/>
        </Toolbar></AppBar>
        <Container><Routes>
            <Route path="/list/:page" element={<List/>}/>
            <Route path="/product/:id" element={<Product/>}/>
        </Routes></Container>
    </BrowserRouter>;
}

createRoot(document.getElementById("shop")).render(<QueryClientProvider client={new QueryClient()}><Shop/></QueryClientProvider>);
